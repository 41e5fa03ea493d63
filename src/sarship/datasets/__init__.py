"""Labelled images in VOC, COCO and YOLO form, as one `Dataset`."""
