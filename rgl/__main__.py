"""`python -m rgl`, which `torchrun -m rgl` and `accelerate launch -m rgl` need."""

from rgl.cli import main

if __name__ == "__main__":
    main()
