"""Pascal VOC labels: one XML file for each image."""

from pathlib import Path
from xml.etree import ElementTree

from sarship.datasets.dataset import Labels
from sarship.datasets.folder import Folder
from sarship.errors import SarshipError
from sarship.files import MAX_XML_BYTES, read_bytes


def read_voc(folder: Folder) -> list[Labels]:
    found, orphans = [], []
    for path in folder.with_suffix(".xml"):
        if path.name.lower().endswith(".aux.xml"):
            continue
        root = parse_voc(path)
        if root.tag != "annotation" or (root.find("object") is not None and root.find("object/bndbox") is None):
            continue  # something else, or rotated boxes and polygons beside the upright ones
        # The file's own name is surer than the name inside it, which goes stale when images are renamed.
        image = folder.image_for(path.stem, path) or folder.image_for(root.findtext("filename") or "", path)
        if image is None:
            orphans.append(path)
        else:
            found.append(_labels(root, path, image, folder))
    for path in orphans:
        folder.repair(path, "left out, since no image has its name")
    return found


def parse_voc(path: Path) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(read_bytes(path, MAX_XML_BYTES))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise SarshipError(f"{path} is not well-formed XML in UTF-8 or UTF-16 ({error}). Mend or remove it.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def number_in(parent: ElementTree.Element, tag: str, path: Path, default: str = "") -> float:
    text = (parent.findtext(tag) or "").strip() or default
    try:
        return float(text)
    except ValueError:
        raise SarshipError(f"{path}: <{tag}> should be a number, but is {text!r}. Mend the file.") from None


def _labels(root: ElementTree.Element, path: Path, image: Path, folder: Folder) -> Labels:
    labels = Labels(image, path, tags=folder.tags(path))
    labels.stated_size = number_in(root, "size/width", path, "0"), number_in(root, "size/height", path, "0")
    for item in root.iterfind("object"):
        xyxy = [number_in(item, f"bndbox/{corner}", path) for corner in ("xmin", "ymin", "xmax", "ymax")]
        difficult = (item.findtext("difficult") or "").strip().lower() in ("1", "true")
        labels.add((item.findtext("name") or "").strip() or "ship", xyxy, ignored=difficult)
    return labels
