//! The Agent Client Protocol (ACP), which many agents speak. Nothing here names a provider.

pub mod updates;
