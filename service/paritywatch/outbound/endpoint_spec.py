"""How to call a deployed model, and where its reply holds the scores."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from paritywatch.frames import column_key
from paritywatch.inputs.values import match_key
from paritywatch.outbound.fields import Name, Url
from paritywatch.schema import Input

InferenceProtocol = Literal["open_inference", "mlflow"]
InputType = Literal["float64", "float32", "int64", "int32", "boolean", "text"]
BatchSize = Annotated[int, Field(ge=1, le=10_000)]
TimeoutSeconds = Annotated[float, Field(gt=0, le=300)]


class EndpointSpec(Input):
    """The way to call a deployed model, and to find the scores in its reply."""

    url: Url
    """The full URL, such as `.../v2/models/NAME/infer` or `.../invocations`. The operator must
    allow its host."""
    protocol: InferenceProtocol
    """Open Inference Protocol v2 (KServe, MLServer, Triton), or MLflow's scoring server."""
    columns: list[Name] = Field(min_length=1, max_length=5_000)
    """The columns that the model takes, in its order and its spelling. No other is sent."""
    types: dict[str, InputType] = Field(default={})
    """The type in which each column is sent, where that is not `default_type`."""
    default_type: InputType = "float64"
    """The type of every other column. None is guessed, so the code 007 never becomes 7."""
    input_name: Name | None = None
    """For Open Inference only, the name of one tensor of rows by columns to send, instead of one
    tensor for each column."""
    output_name: Name | None = None
    """The output that holds the scores, such as `predict_proba`. Needed if there are several."""
    output_column: Annotated[int, Field(ge=0, le=100_000)] | None = None
    """Which of a row's values is the score, counting from 0. Needed if there are several."""
    output_classes: Annotated[list[Name | int], Field(min_length=2, max_length=2)] | None = None
    """For a model that answers with a class: the negative one (scored 0), then the positive (1)."""
    batch_size: BatchSize = 500
    """The number of rows in one request."""
    timeout_seconds: TimeoutSeconds = 30
    """The time limit of one request, from looking up the host to the reply's last byte."""

    def type_of(self, column: str) -> InputType:
        """Return the type in which a column is sent."""
        return self.types.get(column, self.default_type)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(map(column_key, self.columns))) < len(self.columns):
            raise ValueError("`columns` lists a column twice. Letter case does not tell them apart")
        if unknown := self.types.keys() - self.columns:
            raise ValueError(f"`types` names {min(unknown)[:60]!r}, which is not in `columns`")
        if self.input_name and self.protocol != "open_inference":
            raise ValueError("`input_name` is only for the protocol `open_inference`. Leave it out")
        if self.input_name and len(set(map(self.type_of, self.columns))) > 1:
            raise ValueError(
                "one tensor holds one type. Give all columns the same, or leave out `input_name`"
            )
        if self.output_classes and len(set(map(match_key, self.output_classes))) < 2:
            raise ValueError("`output_classes` must be two different classes")
        return self
