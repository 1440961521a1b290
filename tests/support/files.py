"""What a folder holds, for comparing it before and after."""

import os
import stat


def tree(folder):
    """Every file, link and folder with its mode, but for the document and git's own."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (folder / parent / name for name in folders + files):
            if ".git" not in path.relative_to(folder).parts and path.name != "doc.yaml":
                content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
                found[str(path.relative_to(folder))] = (stat.filemode(path.lstat().st_mode), content)
    return found


def contents(folder):
    return {content for _, content in tree(folder).values() if content is not False}
