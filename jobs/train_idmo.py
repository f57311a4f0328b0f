"""Train IDMO-SA. Takes the options of `rumorray train`; with none, uses the synthetic sample."""

from rumorray.cli.job import run_job

if __name__ == "__main__":
    run_job("train", "idmo-sa")
