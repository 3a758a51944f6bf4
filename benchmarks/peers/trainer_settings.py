"""Seq2SeqTrainer at its best on a CPU."""

import transformers


def arguments(output: str, precision: str, batch_size: int, **options: object) -> transformers.Seq2SeqTrainingArguments:
    return transformers.Seq2SeqTrainingArguments(
        output_dir=output,
        use_cpu=True,
        bf16=precision == "bf16",
        optim="adamw_torch_fused",
        per_device_train_batch_size=batch_size,
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
        dataloader_pin_memory=False,
        **options,
    )
