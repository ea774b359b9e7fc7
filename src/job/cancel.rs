//! The signal with which the engine stops a step that is running.

use crate::flow::Stop;

#[derive(Clone, Default)]
pub struct Cancel(tokio::sync::watch::Sender<bool>);

impl Cancel {
    pub fn set(&self) {
        self.0.send_replace(true);
    }

    pub fn is_set(&self) -> bool {
        *self.0.borrow()
    }

    /// How a cancelled step ends.
    pub fn stop() -> Stop {
        Stop::Held("It was cancelled.".to_owned())
    }

    pub fn check(&self) -> Result<(), Stop> {
        if self.is_set() {
            return Err(Self::stop());
        }
        Ok(())
    }

    pub async fn wait(&self) {
        let _ = self.0.subscribe().wait_for(|set| *set).await;
    }
}
