"""The Markov chains. Read moves.py first. It mirrors kernels/chain/."""
