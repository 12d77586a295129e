import pytest
from pydantic import BaseModel

from doxa.simulator import DoxaError, InputError
from doxa.simulator.support.files import decode, read_record

NAMES = ["Zoë", "Müller", "João", "Åsa", "Ann’s aunt", "“Ann”", "Ann…", "½ Ann (€5)", "Ann"]
TEXTS = ["{}", "{} leaves.\r", '<meta charset="koi8-r"> {}', "Ida puts the key in the box.\n" * 9000 + "{} leaves."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_and_long_texts_come_back_as_written(encoding):
    for text in (text.format(name) for text in TEXTS for name in NAMES):
        assert decode(text.encode(encoding), "story") == text


def test_other_scripts_and_the_other_byte_order():
    assert decode("\ufeff小明 😀".encode("utf-16-be"), "story") == decode("小明 😀".encode(), "story") == "小明 😀"


def test_an_empty_file_is_empty_text_with_no_warning(caplog):
    assert (decode(b"", "story"), caplog.text) == ("", "")


def test_a_picture_is_refused():
    with pytest.raises(InputError, match="story is not plain text"):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "story")


def test_a_stored_record_that_is_no_utf8_is_damaged(tmp_path):
    class Note(BaseModel):
        name: str

    (tmp_path / "note").write_bytes('{"format": 1, "name": "Zoë"}'.encode("cp1252"))
    with pytest.raises(DoxaError, match="damaged"):
        read_record(tmp_path / "note", Note, 1)
