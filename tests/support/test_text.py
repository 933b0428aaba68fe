import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubn.support.text import decode

texts = st.text("aB1_<=%,\r\n\x1béÉßµ€°½雨Пñ\xa0…→", max_size=12)


@given(texts, st.sampled_from([1, 1000]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_comes_back_however_little_it_looks_like_prose(text, times, encoding):
    assert decode((text * times).encode(encoding)) == text * times


@pytest.mark.parametrize("text", ["a,b\n€,x\n", "é", "½ ± °", "1,2\n" * 1000 + "Größe"])
def test_windows_1252_comes_back(text):
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize("data", [b"a\0b\0", b"a\x81", "ab".encode("utf-16")[:-1]])
def test_what_is_no_text_is_refused(data):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        decode(data)
