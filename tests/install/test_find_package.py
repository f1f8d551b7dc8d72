import subprocess

from support.installing import run_consumer
from support.layout import BUILD
from support.projects import crosswarp


def test_finds_the_build_trees_product(tmp_path):
    folder = crosswarp("--cmake-dir").stdout.strip()
    assert run_consumer(tmp_path, f"-Dcrosswarp_DIR={folder}") == "4 kernels\n12 24\n"


def test_finds_an_installed_product_that_has_been_moved(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "first"], check=True)
    moved = (tmp_path / "first").rename(tmp_path / "déjà moved")
    assert run_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={moved}") == "4 kernels\n12 24\n"
