"""What jobs leave to be deployed: trained models and decision policies."""

from paritywatch.errors import NotFoundError
from paritywatch.store import Store, blob_keys, resources
from paritywatch.store.tables import TrainedModel
from paritywatch.studies import Model, load_model


def model_file(store: Store, project_id: str, model_id: str) -> bytes:
    model = resources.get(store, TrainedModel, project_id, model_id)
    try:
        return store.blobs.get(blob_keys.weights(model))
    except FileNotFoundError:
        raise NotFoundError(f"Model {model_id} has been deleted.") from None


def open_model(store: Store, project_id: str, model_id: str) -> Model:
    return load_model(model_file(store, project_id, model_id))


def remove_model(store: Store, model: TrainedModel) -> None:
    """The file goes first: no sweeper would find it while its study exists."""
    store.blobs.delete_one(blob_keys.weights(model))
    with store.db.begin() as session:
        session.delete(model)
