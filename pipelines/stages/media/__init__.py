"""The media stage: decode, cut, measure and draw each file once, on as many workers as there are."""
