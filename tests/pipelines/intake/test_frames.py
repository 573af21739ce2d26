"""`video = "frame"`."""

import io

import pytest
from PIL import Image

from data_contracts.errors import OpenFarmError
from tests.pipelines.building import build
from tests.pipelines.intake.datasets import describe, read, table, write
from tests.video_files import number_on, numbered, video_file

TOP = 'table = "t.csv"\nvideo = "frame"'
COLUMNS = 'file = "clip"\nstart = "at"\nlabel = "pain"\ngroups = "horse"'


def test_each_row_is_the_frame_at_its_start_and_a_video_stays_on_one_side():
    # The videos are alike but for their length, so each row takes a frame of its own. Horses a and b share a video.
    videos = {"ab": "ab", "c": "c", "d": "d"}
    write({f"{name}.mp4": video_file([at / 25 for at in range(60 + more)]) for more, name in enumerate(videos)})
    frames = dict(
        zip([(horse, pain) for horse in "abcd" for pain in ("no", "yes")], [0, 7, 14, 25, 33, 42, 51, 56], strict=True)
    )
    rows = [("ab" if horse in "ab" else horse, number / 25, pain, horse) for (horse, pain), number in frames.items()]
    Image.fromarray(numbered(200)).save("still.png")
    frames["e", "no"] = 200
    write({"t.csv": table("clip,at,pain,horse", [*rows, ("still.png", "", "no", "e")])})
    release = build(describe(f'{TOP}\ntest_groups = ["a", "b"]', COLUMNS))

    assert release.contract.medium == "image" and release.manifest.recipe["video"] == "frame"
    stored = [row for split in ("train_raw", "test_raw") for row in release.rows(split)]
    shown = {
        (row.values["horse"], row.values["pain"]): number_on(Image.open(io.BytesIO(row.media("image"))))
        for row in stored
    }
    assert shown == frames
    groups = {row.values["horse"]: row.group_id for row in stored}
    assert groups["a"] == groups["b"] and len(set(groups.values())) == 4
    with pytest.raises(OpenFarmError, match=r"horse b is not in test_groups, but shares recording ab\.mp4"):
        read(describe(f'{TOP}\ntest_groups = ["a"]', COLUMNS))


@pytest.mark.parametrize(
    ("row", "top", "columns", "message"),
    [
        ("a.mp4,", TOP, COLUMNS, r"line\(s\) 3: a\.mp4 has no start"),
        ("a.png,2", TOP, COLUMNS, r"line\(s\) 3: a\.png is a still picture"),
        ("a.mp4,-1", TOP, COLUMNS, "line 3: '-1' is no time in a video"),
        ("a.mp4,soon", TOP, COLUMNS, "line 3: 'soon' is no time in a video"),
        ("a.mp4,2", TOP, f'{COLUMNS}\nend = "to"', "name the column start, and neither end nor channel"),
        ("a.mp4,2", 'table = "t.csv"', COLUMNS, 'start and end go together.*video = "frame"'),
    ],
)
def test_a_frame_needs_a_video_and_a_time(row, top, columns, message):
    write(["a.mp4", "a.png"])
    write({"t.csv": f"clip,at,pain,horse\na.mp4,0:01.5,no,a\n{row},yes,b\n"})
    with pytest.raises(OpenFarmError, match=message):
        read(describe(top, columns))
