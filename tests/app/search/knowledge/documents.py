"""Writes small Word and PDF files."""

import io
import zipfile

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)


def word_file(body, **parts):
    """Each of `parts`, such as `styles`, is the XML inside that part's root."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {NAMESPACES}>{xml}</w:{name}>")
    return file.getvalue()


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, style="Normal", properties=""):
    content = "".join(each if each.startswith("<") else run(each) for each in runs)
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{content}</w:p>'


def pdf_file(*pages, bookmarks=()):
    """A page is its content stream. `bookmarks` has a title for each page."""
    first_mark = 4 + 2 * len(pages)
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R/Outlines 3 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<</First {first_mark} 0 R>>" if bookmarks else "<<>>",
    ]
    for number, content in enumerate(pages):
        font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}/Contents {5 + 2 * number} 0 R>>")
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    for number, title in enumerate(bookmarks):
        following = f"/Next {first_mark + number + 1} 0 R" if number + 1 < len(bookmarks) else ""
        objects.append(f"<</Title({title})/Parent 3 0 R/Dest[{4 + 2 * number} 0 R/Fit]{following}>>")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


def text_at(x, y, text, size=10):
    """In Courier, whose letters are 0.6 of their size wide."""
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n"


def line(x1, y1, x2, y2):
    return f"{x1} {y1} m {x2} {y2} l S\n"
