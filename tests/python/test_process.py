"""The package with signals, threads and forks."""

import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

import locuskit

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and fork")

# Each would outlast the timeout below many times over.
LONG_RUNNING_CALLS = {
    "forest": "locuskit.RandomForest(10**6, None).fit(rng.random((10**5, 40)), np.arange(10**5) % 2)",
    "solver": "locuskit.cafeh(x, y, model='published', max_components=1000, tolerance=1e-300, "
    "max_iter=10**9)",
}


def run_python(script):
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        capture_output=True,
        timeout=120,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.split()


@posix
@pytest.mark.parametrize("work", LONG_RUNNING_CALLS)
def test_another_thread_runs_during_a_fit_and_can_interrupt_it(work):
    script = f"""
        import os, signal, threading
        import numpy as np
        import locuskit

        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng = np.random.default_rng(1)
        x, y = rng.random((500, 1000)), rng.random((500, 40))
        threading.Timer(1.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {LONG_RUNNING_CALLS[work]}
        except KeyboardInterrupt:
            print("stopped")
        print(locuskit.susie(x, x[:, 7] + y[:, 0]).pip.argmax())
    """
    assert run_python(script) == ["stopped", "7"]


@posix
def test_fit_works_in_forked_process():
    script = """
        import multiprocessing
        import numpy as np
        import locuskit

        x = np.random.default_rng(1).random((200, 1200))
        def lead(j):
            return locuskit.susie(x, x[:, j] + x[::-1, 0]).pip.argmax()

        print(lead(1))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map(lead, [2, 3]))
    """
    assert run_python(script) == ["1", "2", "3"]


def test_results_do_not_depend_on_threads(locus):
    def fit(threads):
        return locuskit.cafeh(locus.x, locus.y, threads=threads).pip

    with ThreadPoolExecutor(3) as pool:
        for pip in pool.map(fit, [1, 2, 3, None]):
            assert_array_equal(pip, fit(1))


@posix
def test_sigint_terminates_command(tmp_path):
    fifo = tmp_path / "project.toml"
    subprocess.run(["mkfifo", fifo], check=True)
    # A test run in the background ignores the signal, and its children would too.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    arguments = ["run", fifo, "--out", tmp_path / "out"]
    process = subprocess.Popen([sys.executable, "-m", "locuskit", *arguments])
    signal.signal(signal.SIGINT, before)
    # Opening returns once the command is reading, which it then does for ever.
    with open(fifo, "w"):
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
