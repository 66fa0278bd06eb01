"""`python on_mlflow.py PORT` serves the app of `mlflow models serve`, in one process."""

import sys

import pandas as pd
import uvicorn
from mlflow import pyfunc
from mlflow.models import ModelSignature
from mlflow.pyfunc import scoring_server
from mlflow.types import ColSpec, Schema
from risk import of_frame


class Risk(pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return pd.DataFrame(of_frame(model_input), columns=["low", "high"])


if __name__ == "__main__":
    columns = [ColSpec("double", "age"), ColSpec("long", "priors_count"), ColSpec("string", "sex")]
    signature = ModelSignature(Schema(columns))
    pyfunc.save_model("model", python_model=Risk(), signature=signature, pip_requirements=[])
    app = scoring_server.init(pyfunc.load_model("model"))
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]))
