//! The tools for skills, the web and MCP.

pub mod load_skill;
pub mod mcp;
mod paging;
pub mod untrusted;
pub mod web;

use std::sync::Arc;

use super::{Services, Tool};

/// The ones that never change. MCP tools come and go through `mcp::offer`.
pub fn tools(services: &Services) -> Vec<Arc<dyn Tool>> {
    let mut tools: Vec<Arc<dyn Tool>> =
        vec![Arc::new(load_skill::LoadSkill(services.skills.clone())), Arc::new(web::WebFetch::default())];
    if let Ok(Some(service)) = web::SearchService::choose(&services.config) {
        tools.push(Arc::new(web::WebSearch(service)));
    }
    tools
}
