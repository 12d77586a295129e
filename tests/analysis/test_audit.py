import pytest

from doxa.analysis.audit import AuditSettings, run_audit
from doxa.simulator import InputError, Monitor


def audit(data, **options):
    return run_audit(AuditSettings(data=str(data), **options), Monitor()).to_json()


def test_disputed_unread_and_unlabelled_items_are_counted_apart(tmp_path):
    rows = [
        "story;question;answer",
        *(f"The pen is in the cup.;Where is the pen?;{gold}" for gold in ("cup", "jar", "")),
    ]
    (tmp_path / "q.csv").write_text("\n".join([*rows, "The pen wandered off.;Where is the pen?;cup"]))
    found = audit(tmp_path / "q.csv")
    assert [found[key] for key in ("n", "read", "agree", "unlabelled")] == [4, 2, 1, 1]
    assert [(each["id"], each["answer"], each["steps"][0]["belief"]) for each in found["disputed"]] == [
        ("2", "cup", "cup")
    ]
    assert [each["id"] for each in found["unread"]] == ["4"]
    (tmp_path / "q.csv").write_text("\n".join(rows[::3]))
    with pytest.raises(InputError, match="no labels"):
        audit(tmp_path / "q.csv")


def test_hitoms_seventeen_labels(public_data):
    public_data("hitom/Hi-ToM_data.json")
    found = audit("hitom-all")
    assert (found["n"], found["read"], found["agree"], len(found["disputed"])) == (600, 600, 583, 17)


def test_the_faults_of_tomis_original_labels_are_of_second_order(public_data):
    public_data("tomi/tomi_balanced_story_types.zip")
    found = audit("tomi-original", limit=900)
    assert found["disputed_by_order"]["2"] > 0.8 * len(found["disputed"]) > 40
