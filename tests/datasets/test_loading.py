import json
import shutil

import made
import numpy as np
import pytest
from made import voc_xml, write_image, write_text

from sarship import SarshipError
from sarship.datasets.convert import convert
from sarship.datasets.loading import open_dataset

BOX = [10, 20, 40, 30]


def image(path, seed=0):
    return write_image(path, made.to_bytes(made.sea(96, 128, seed)))


def names(samples):
    return [sample.path.stem for sample in samples]


def test_voc_with_no_size_a_stale_path_and_float_corners_is_repaired(tmp_path):
    image(tmp_path / "images/a.png")
    objects = [("ship", [10.5, 20.25, 40.5, 30]), ("Ship", [140, 9, 120, 3]), ("ship", [5, 5, 5, 9])]
    write_text(tmp_path / "labels/a.xml", voc_xml(objects, (0, 0), r"C:\Users\x\old.jpg"))
    dataset = open_dataset(tmp_path)
    (sample,) = dataset.samples
    assert (sample.width, sample.height, dataset.class_names) == (128, 96, ["ship"])
    assert sample.xyxy.tolist() == [[10.5, 20.25, 40.5, 30], [120, 3, 128, 9]]
    assert [repair.split(": ")[1][:12] for repair in dataset.repairs] == [
        "size 0 x 0 r",
        "1 of a.png's",
        "1 of a.png's",
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("船 1.xml", voc_xml([("ship", BOX)])),
        ("船 1.txt", f"0 {25 / 128} {25 / 96} {30 / 128} {10 / 96}\r\n\r\n"),
        ("船 1.txt", f"0 {10 / 128} {20 / 96} {40 / 128} {20 / 96} {40 / 128} {30 / 96} {10 / 128} {30 / 96}"),
        (
            "all.json",
            json.dumps(
                {
                    "images": [{"id": "x", "file_name": "D:\\old\\船 1.JPG"}],
                    "annotations": [{"image_id": "x", "category_id": 1, "bbox": [10, 20, 30, 10]}],
                    "categories": [{"id": 0, "name": "ship"}],
                },
                ensure_ascii=False,
            ),
        ),
    ],
)
def test_any_form_is_read_with_a_bom_crlf_and_a_chinese_path(tmp_path, name, text):
    image(tmp_path / "数据/船 1.JPG")
    write_text(tmp_path / "数据" / name, "\ufeff" + text)
    write_text(tmp_path / "train.txt", "\ufeff./数据/船 1.JPG\r\n")
    dataset = open_dataset(tmp_path)
    assert dataset.class_names == ["ship"]
    np.testing.assert_allclose(dataset.split("train")[0].xyxy, [BOX])


@pytest.mark.parametrize("category", [0, 1])
def test_coco_keeps_its_ids_and_its_empty_images(tmp_path, category):
    image(tmp_path / "a.png"), image(tmp_path / "b.png", 1)
    document = {
        "images": [{"id": "first", "file_name": "a.png"}, {"id": "7", "file_name": "b.png"}],
        "annotations": [{"id": "n", "image_id": 7, "category_id": category, "bbox": [10, 20, 30, 10]}],
        "categories": [{"id": category, "name": "ship"}, {"id": 5, "name": "unused"}],
    }
    write_text(tmp_path / "instances_val2017.json", json.dumps(document))
    dataset = open_dataset(tmp_path)
    assert [(s.image_id, len(s.xyxy)) for s in dataset.split("val")] == [("first", 0), ("7", 1)]
    assert dataset.category_ids == [category]


def test_yolo_pairs_equal_names_within_their_own_list(tmp_path):
    for seed, part in enumerate(("train", "valid")):
        image(tmp_path / part / "images/0.png", seed), image(tmp_path / part / "images/empty.png", seed + 2)
        write_text(tmp_path / part / "labels/0.txt", f"{seed} 0.5 0.5 0.1 0.1")
    write_text(tmp_path / "data.yaml", "names: [tanker, boat]")
    dataset = open_dataset(tmp_path)
    assert dataset.class_names == ["tanker", "boat"]
    assert [[s.class_id.tolist() for s in dataset.split(name)] for name in ("train", "val")] == [[[0], []], [[1], []]]


def test_ssdd_as_downloaded(tmp_path):
    voc = tmp_path / "Official-SSDD-OPEN/BBox_SSDD/voc_style"
    for number, copies in ((1, ["test", "test_inshore"]), (2, ["train"]), (9, ["test", "test_offshore"])):
        for suffix in ("", *(f"_{name}" for name in copies)):
            image(voc / f"JPEGImages{suffix}/{number:06}.jpg", number)
            write_text(voc / f"Annotations{suffix}/{number:06}.xml", voc_xml([("ship", BOX)]))
        image(voc.parent / f"coco_style/images/{number:06}.jpg")
    for name, text in {"train": "000002", "test": "000001\n000009", "test_inshore": "000001"}.items():
        write_text(voc / f"ImageSets/Main/{name}.txt", text)
    dataset = open_dataset(tmp_path)
    assert (len(dataset.samples), dataset.offset_px, dataset.repairs) == (3, 0.5, [])
    assert [names(dataset.split(name)) for name in ("train", "test_inshore")] == [["000002"], ["000001"]]


def test_hrsid_as_downloaded(tmp_path):
    def listed(path, *numbers):
        images = [{"id": nth, "file_name": f"P{n}.jpg", "width": 128, "height": 96} for nth, n in enumerate(numbers)]
        notes = [{"image_id": each["id"], "category_id": 1, "bbox": [1, 2, 3, 4]} for each in images]
        write_text(
            tmp_path / path,
            json.dumps({"images": images, "annotations": notes, "categories": [{"id": 1, "name": "ship"}]}),
        )

    for number in range(3):
        image(tmp_path / f"images/P{number}.jpg", number)
    listed("annotations/train2017.json", 0), listed("annotations/test2017.json", 1, 2)
    listed("annotations/train_test2017.json", 0, 1, 2), listed("inshore_offshore/inshore.json", 2)
    dataset = open_dataset(tmp_path)
    assert [names(dataset.split(name)) for name in ("train", "test", "test_inshore")] == [["P0"], ["P1", "P2"], ["P2"]]
    assert [(sample.image_id, len(sample.xyxy)) for sample in dataset.split("test")] == [(0, 1), (1, 1)]


@pytest.mark.parametrize(
    "folders", [("JPEGImages_sub_train/JPEGImages_sub_train", "JPEGImages_sub_test"), ("JPEGImages_sub",) * 2]
)
def test_ls_ssdd_in_its_several_copies(tmp_path, folders):
    for seed, (folder, stem) in enumerate(zip(folders, ("01_1_1", "11_1_1"), strict=True)):
        image(tmp_path / folder / f"{stem}.jpg", seed)
        write_text(
            tmp_path / f"Annotations_sub/Annotations_sub/{stem}.xml", voc_xml([("ship", BOX)], filename=f"{stem}.xml")
        )
    write_text(tmp_path / "test_offshore.txt", "11_1_1")
    dataset = open_dataset(tmp_path)
    assert [names(dataset.split(name)) for name in ("train", "test_offshore")] == [["01_1_1"], ["11_1_1"]]
    assert dataset.offset_px == 0


def test_training_never_sees_a_test_image_or_its_copy(tmp_path):
    made.voc_set(tmp_path)
    shutil.copyfile(tmp_path / "JPEGImages/im12.png", tmp_path / "JPEGImages/im03.png")
    train, validation = open_dataset(tmp_path).for_training(0.2)
    assert sorted(names(train + validation)) == [f"im{nth:02}" for nth in range(10) if nth != 3]
    assert len(validation) == 2


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", "<annotation><object>", "not well-formed"),
        ("a.xml", voc_xml([("ship", ["1,5", 2, 3, 4])]), "should be a number"),
        ("a.xml", voc_xml([("ship", ["nan", 2, 3, 4])]), "not all numbers"),
        ("a.txt", "0 0,5 0,5 0,1 0,1", "line 1"),
        ("a.txt", "0 50 50 10 10", "look like pixels"),
        ("a.json", '{"images": [{"id": 1}]}', "no 'file_name'"),
        ("b.txt", "0 0.5 0.5 0.1 0.1", "no VOC"),
    ],
)
def test_bad_labels_are_named_with_their_fault(tmp_path, name, text, message):
    image(tmp_path / "a.png"), write_text(tmp_path / name, text)
    with pytest.raises(SarshipError, match=message):
        open_dataset(tmp_path)


@pytest.mark.parametrize("layout", ["voc", "coco", "yolo"])
def test_converting_keeps_boxes_classes_and_lists(tmp_path, layout):
    write_text(made.voc_set(tmp_path / "in", 3, 2, ("tanker", "boat")) / "test_inshore.txt", "im04")
    before = open_dataset(tmp_path / "in")
    convert(before, tmp_path / "out", layout, shift_px=(1, 2), scale=0.5)
    after = open_dataset(tmp_path / "out")
    assert (after.layout.lower(), after.class_names, after.repairs) == (layout, before.class_names, [])
    for old, new in zip(before.samples, sorted(after.samples, key=lambda sample: sample.path.stem), strict=True):
        assert (new.tags, new.width, new.class_id.tolist()) == (old.tags, 64, old.class_id.tolist())
        np.testing.assert_allclose(new.xyxy, (old.xyxy + np.array([1, 2, 1, 2])) / 2, atol=1e-3)


def test_a_class_is_one_however_its_accents_are_encoded(tmp_path):
    dataset = open_dataset(made.voc_set(tmp_path, 2, 1, classes=("F\u00e4hre", "fa\u0308hre")))
    assert (len(dataset.class_names), dataset.samples[0].class_id.tolist()) == (1, [0, 0])
