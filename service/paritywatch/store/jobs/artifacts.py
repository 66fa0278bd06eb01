"""The deployable artifacts of jobs."""

from paritywatch.errors import NotFoundError
from paritywatch.store import Store, blob_keys, resources
from paritywatch.store.tables import TrainedModel
from paritywatch.studies import Model, load_model


def model_file(store: Store, project_id: str, model_id: str) -> bytes:
    """Return the contents of a trained model's file."""
    model = resources.get(store, TrainedModel, project_id, model_id)
    try:
        return store.blobs.get(blob_keys.weights(model))
    except FileNotFoundError:
        raise NotFoundError(f"Model {model_id} has been deleted.") from None


def open_model(store: Store, project_id: str, model_id: str) -> Model:
    """Load a project's trained model."""
    return load_model(model_file(store, project_id, model_id))


def remove_model(store: Store, model: TrainedModel) -> None:
    """Delete a model, file first, since no cleanup would find the file while its study exists."""
    store.blobs.delete_one(blob_keys.weights(model))
    with store.db.begin() as session:
        session.delete(model)
