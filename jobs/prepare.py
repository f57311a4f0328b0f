"""Prepare a corpus for IDMO-SA on Ray Data. Takes the options of `rumorray train`."""

from rumorray.cli.job import run_job

if __name__ == "__main__":
    run_job("train", "idmo-sa", "--prepare-only")
