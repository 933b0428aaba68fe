"""Where every random number comes from.

gpubn has no generator that is stepped along. A random word is a function (Philox4x32-10, Salmon et
al. 2011) of a *key* and a *counter*. The counter says which word it is: it holds the network's
*serial*, which is usually its number in the run, what the word is for, and a position.

The key is a hash of the user's seed and of all that defines the law being drawn from. Were it the
seed alone, runs on 20 and on 21 nodes would make the same choices, and their graphs would share
most of their arcs.
"""

import hashlib
import json

STREAM = 2
"""This goes up with any change that makes a seed give other networks or other data."""


def derive_key(*parts: object) -> int:
    """Hash some parts into a key of 64 bits. They must be plain values, as JSON has them.

    >>> derive_key("graphs", 1, {"nodes": 20}) == derive_key("graphs", 1, {"nodes": 21})
    False
    """
    return digest(json.dumps(parts, sort_keys=True).encode())


def digest(*contents: bytes | memoryview) -> int:
    """Hash some bytes into 64 bits."""
    state = hashlib.blake2b(digest_size=8)
    for content in contents:
        state.update(content)
    return int.from_bytes(state.digest(), "little")
