# Sourced from the repository's root: installs each peer named below into an environment of its own
# under .peers/, and exports its Python as SOCKEYE3_PYTHON and so on. MXNet needs Python 3.11 or older.
for peer in "$@"; do
    case $peer in
        # The peers go in without their own pins: Sockeye 3 asks for a torch that has no wheels for Python 3.11,
        # and EOLE for many packages that training does not use.
        sockeye3) package=sockeye==3.1.34 needs=(torch pyyaml 'numpy<2' sacrebleu tensorboard 'setuptools<80') ;;
        sockeye2) package=sockeye==2.3.24 needs=(numpy==1.23.5 mxnet==1.9.1 pyyaml sacrebleu==1.4.14 portalocker) ;;
        eole) package=eole==0.6.4 needs=(torch numpy pyyaml pydantic rich sacrebleu safetensors sentencepiece six
            tensorboard configargparse pyonmttok pyahocorasick torch-optimi huggingface_hub rapidfuzz ctranslate2
            subword-nmt tokenizers aiohttp requests uvicorn fastapi waitress) ;;
        opusfilter) package=opusfilter==3.3.1 needs=("$package") ;;
        toolkit) package=translate-toolkit==3.20.6 needs=("$package") ;;
    esac
    folder=$PWD/.peers/$peer
    if [ ! -f "$folder/complete" ]; then
        python3 -m venv "$folder"
        "$folder/bin/pip" install --quiet --no-compile --constraint constraints.txt "${needs[@]}"
        "$folder/bin/pip" install --quiet --no-deps "$package"
        touch "$folder/complete"
    fi
    export "${peer^^}_PYTHON=$folder/bin/python"
done
