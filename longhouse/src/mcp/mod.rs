//! The archive and its sessions as tools for an agent, over the Model Context Protocol.
//!
//! A tool's reply is an operation's response, shortened, masked and framed as data.

mod blame;
#[cfg(feature = "mcp")]
mod catalogue;
#[cfg(feature = "mcp")]
mod input;
mod overview;
mod peers;
mod reply;
#[cfg(feature = "mcp")]
mod repository;
mod scope;
#[cfg(feature = "mcp")]
mod server;
mod tools;

use longhouse_core::SessionId;
use serde_json::Value;

pub use self::scope::ToolScope;
#[cfg(feature = "mcp")]
pub use self::server::serve;
use crate::runtime::block_on;
use crate::{CallTool, Error, Local, Mask, Perform, Result, ToolReply};

const MAX_PATTERNS: usize = 100;

impl Perform<CallTool> for Local {
    fn perform(&self, request: CallTool) -> Result<ToolReply> {
        let scope = match request.repository.clone() {
            Some(root) => {
                ToolScope::Repository { root, machine: self.with_archive(|archive| Ok(archive.machine_id().ok()))? }
            }
            None => ToolScope::AllProjects,
        };
        self.call_tool_as(None, scope, request)
    }
}

impl Local {
    /// This machine's mask, with a caller's further patterns.
    pub(crate) fn mask_with(&self, patterns: &[String]) -> Result<Mask> {
        if patterns.len() > MAX_PATTERNS {
            return Err(Error::invalid(format!("`mask` may have {MAX_PATTERNS} patterns")));
        }
        Ok(self.machine().mask()?.and(Mask::new(patterns).map_err(Error::invalid)?))
    }

    /// Calls a tool within `scope`, whatever repository the request names. `caller` is the session that asks, and its
    /// identity must have been proved. With none, the tools for messages refuse.
    ///
    /// A mistake in the call comes back as a reply, where the model can read it and try again.
    pub fn call_tool_as(&self, caller: Option<&SessionId>, scope: ToolScope, request: CallTool) -> Result<ToolReply> {
        let mask = self.mask_with(&request.mask)?;
        let (tool, arguments) = (request.tool.as_str(), Value::from(request.arguments));
        let is_current = self.catch_up()?;
        let reach = self.with_archive(|archive| {
            if !is_current {
                // A folder that has just been excluded is not hidden until that can be written.
                archive.exclude(&self.machine().excluded_folders())?;
            }
            Ok(scope.resolve(archive)?)
        })?;
        let outcome = if peers::NAMES.contains(&tool) {
            let service = self.service()?;
            block_on(async || peers::call(&service, caller, &reach, tool, arguments).await)
        } else {
            self.with_archive(|archive| match tool {
                blame::NAME => blame::call(archive, &mask, &reach, arguments),
                overview::NAME => overview::call(archive, &mask, &reach, arguments),
                _ => tools::call(self.machine(), archive, &mask, &reach, tool, arguments),
            })
        };
        Ok(outcome.map_or_else(reply::failed, |mut data| {
            data["scope"] = reply::field(&reach.description, &mask).into();
            if !is_current {
                data["note"] = "The archive could not catch up just now, so the latest turns may be missing.".into();
            }
            ToolReply { text: reply::framed(&data), is_error: false }
        }))
    }
}
