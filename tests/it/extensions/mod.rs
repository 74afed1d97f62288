//! MCP, skills, the web and the browser.

mod browser;
mod mcp_commands;
mod mcp_failures;
mod mcp_http;
mod mcp_login;
mod mcp_oauth;
mod mcp_tools;
pub mod mock;
mod real;
mod skills;
mod web;
