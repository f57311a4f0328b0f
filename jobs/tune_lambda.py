"""The λ study. Takes the options of `rumorray tune`; with none, uses the synthetic sample."""

from rumorray.cli.job import run_job

if __name__ == "__main__":
    run_job("tune", "lambda")
