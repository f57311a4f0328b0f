"""Score a corpus into a Parquet file. Takes the arguments of `rumorray predict`, with --out."""

from rumorray.cli.job import run_predict_job

if __name__ == "__main__":
    run_predict_job()
