"""For `python -m ida_nmt_cli`, and `torchrun -m`."""

from .main import main

main(prog_name="ida-nmt")
