"""The options of built-in presets that say where the user's files are."""

PATH_OPTIONS = ("file", "folder")
"""They are stored as absolute paths."""
SET = "set"
"""In place of either: the name under which the files were pushed to the store."""
CONTENTS = "file-contents"
"""The entry of `Preset.versions` that is a hash of what they hold. With it, the files may be moved."""
