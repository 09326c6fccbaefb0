"""`fovea ocr` needs no more memory for a longer document."""

import os

import pytest

from document_files import write_pdf
from ocr_support import prose, saved_pages


@pytest.mark.slow
def test_ten_times_the_pages_take_the_same_memory(program, page_model, tmp_path):
    def peak_mebibytes(pages: int) -> float:
        pdf = write_pdf(tmp_path / f"{pages}.pdf", prose(pages))
        output = tmp_path / str(pages)
        command = [str(word) for word in (program, "ocr", pdf, "-m", page_model, "-o", output)]
        _, status, usage = os.wait4(os.posix_spawn(program, command, os.environ), 0)
        assert (status, len(saved_pages(output))) == (0, pages)
        return usage.ru_maxrss / 1024

    short, long = peak_mebibytes(50), peak_mebibytes(500)
    print(f"peak memory: {short:.0f} MiB for 50 pages, {long:.0f} MiB for 500")
    assert long <= 1.1 * short
