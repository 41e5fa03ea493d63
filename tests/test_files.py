import pytest

from sarship.files import walk, whole_file


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "ships.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_walking_skips_litter_and_survives_a_loop_of_links(tmp_path):
    (tmp_path / "__MACOSX").mkdir()
    for name in ("a.png", "._a.png", "__MACOSX/a.png"):
        (tmp_path / name).touch()
    (tmp_path / "again").symlink_to(tmp_path)
    assert list(walk(tmp_path)) == [tmp_path / "a.png"]
