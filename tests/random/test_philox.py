import pytest

from gpubn.random import philox


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # known answers from Random123
        ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ((2**32 - 1,) * 4, (2**32 - 1,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
            (0xA4093822, 0x299F31D0),
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_known_answers(counter, key, expected):
    network, seed = counter[0] | counter[1] << 32, key[0] | key[1] << 32
    words = philox.blocks(seed, network, counter[3] >> 24, counter[2], counter[3] % 2**24)
    assert tuple(words.tolist()) == expected
