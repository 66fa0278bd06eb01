"""`python on_mlserver.py PORT`"""

import asyncio
import sys

import pandas as pd
from mlserver import MLModel, MLServer, ModelSettings, Settings
from mlserver.types import InferenceResponse, RequestOutput
from risk import of_frame, probabilities


class Risk(MLModel):
    """It answers with classes, unless it is asked for probabilities."""

    async def predict(self, payload):
        rows = self.decode_request(payload)
        both = of_frame(rows) if isinstance(rows, pd.DataFrame) else probabilities(*rows.T)
        known = {"predict_proba": both, "predict": ["high" if p >= 0.5 else "low" for _, p in both]}
        asked = payload.outputs or [RequestOutput(name="predict")]
        outputs = [self.encode(known[output.name], output) for output in asked]
        return InferenceResponse(model_name=self.name, outputs=outputs)


async def serve(port):
    settings = Settings(
        host="127.0.0.1", http_port=port, grpc_port=0, metrics_endpoint=None, parallel_workers=0
    )
    await MLServer(settings).start([ModelSettings(name="risk", implementation=Risk)])


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
