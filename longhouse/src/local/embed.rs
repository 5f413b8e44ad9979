//! Recall by meaning: getting the model, and embedding with it.

use std::fs::File;
use std::ops::ControlFlow;
use std::time::Duration;

use camino::Utf8Path;
use longhouse_agent::embeddings::{Model, ModelError, Priority};
use longhouse_archive::EmbedReport;

use super::download::{download, shown_name};
use super::{Local, Progress};
use crate::{Embed, Error, ErrorCode, ErrorKind, Perform, Result};

const HUB: &str = "https://huggingface.co";
const TIMEOUT: Duration = Duration::from_secs(900);
const COPY_HINT: &str = "`longhouse embed --model FOLDER` takes a copy of Xenova/all-MiniLM-L6-v2 from Hugging Face, \
                         with tokenizer.json and onnx/model_quantized.onnx";

impl Perform<Embed> for Local {
    fn perform(&self, _: Embed) -> Result<EmbedReport> {
        // The model is shared by all of a host's owners, so only the host's own machine fetches it.
        if !self.machine.is_guest() {
            self.fetch_model()?;
        } else if !self.machine.model().is_on() {
            let refusal = Error::refused(ErrorCode::Unsupported, "this host has no model for recall by meaning");
            return Err(refusal.with_hint("run `longhouse embed` on its machine"));
        }
        let embedder = self.machine.model().load(Priority::Foreground).map_err(model_error)?;
        self.catch_up()?;
        let report = self.machine.archive()?.embed(&*embedder, |progress| {
            self.show_progress(Progress::Embedding(progress));
            ControlFlow::Continue(())
        });
        self.show_progress(Progress::Done);
        Ok(report?)
    }
}

impl Local {
    /// Copies the model for recall by meaning from a folder, so that [`embed`](crate::Backend::embed) fetches nothing.
    pub fn install_model_from(&self, folder: &Utf8Path) -> Result<()> {
        let installed = self.runnable_model()?.install(|file| {
            let path = file.path_in(folder);
            (path.to_string(), File::open(path))
        });
        installed.map_err(|error| model_error(error).with_hint(COPY_HINT))
    }

    fn fetch_model(&self) -> Result<()> {
        let hub = self.machine.environment().variable("HF_ENDPOINT").unwrap_or(HUB);
        let installed = self.runnable_model()?.install(|file| {
            let url = file.url(hub);
            tracing::info!("fetching {}", shown_name(&url));
            (shown_name(&url), download(&url, TIMEOUT))
        });
        installed.map_err(|error| model_error(error).with_hint(COPY_HINT))
    }

    fn runnable_model(&self) -> Result<&Model> {
        if Model::IS_BUILT { Ok(self.machine.model()) } else { Err(model_error(ModelError::NotBuilt)) }
    }
}

fn model_error(error: ModelError) -> Error {
    match error {
        ModelError::NotBuilt => Error::refused(ErrorCode::Unsupported, error),
        error => Error::caused_by(ErrorKind::Failed, ErrorCode::Failed, error),
    }
}
