"""Pixels alone: codecs, resizing, blur, colour and noise."""
