"""Fails if a Javadoc jar names a type of this project for which it has no page, and so an internal one."""
import re
import sys
import zipfile

with zipfile.ZipFile(sys.argv[1]) as jar:
    pages = {name for name in jar.namelist() if name.endswith(".html")}
    internal = {
        f"{page}: {name}"
        for page in pages
        for name in re.findall(r"io\.github\.clickhouselock(?:\.[a-z]+)*\.[A-Z]\w*", jar.read(page).decode())
        if name.replace(".", "/") + ".html" not in pages
    }
if "io/github/clickhouselock/load/Loader.html" not in pages:
    sys.exit("The Javadoc lacks the API")
if internal:
    sys.exit("The Javadoc names internal types:\n" + "\n".join(sorted(internal)))
