"""The first four tokens of the vocabularies that we make, as of Sockeye's."""

SPECIAL_PIECES = "<pad>", "<unk>", "<s>", "</s>"
PAD_ID, UNKNOWN_ID, START_ID, END_ID = range(len(SPECIAL_PIECES))
