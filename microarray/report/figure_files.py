"""A report's figures, as files of a result folder."""

from microarray.io.output.results import Files
from microarray.report.contents import Contents
from microarray.report.svg import as_svg


def figure_files(contents: Contents, file_format: str) -> Files:
    """Each figure as png, svg or pdf, in the folder `figures`."""
    if file_format == "svg":
        return {f"figures/{name}.svg": as_svg(drawing).encode() for name, drawing in contents.drawings.items()}
    from microarray.report.canvas import as_file

    return {
        f"figures/{name}.{file_format}": as_file(drawing, file_format) for name, drawing in contents.drawings.items()
    }
