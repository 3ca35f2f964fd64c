"""Data sets of annotated frames: YOLO, COCO, Pascal VOC, GTSDB, and manifests with boxes."""
