//! A task goes in, and calls, answers and exit codes come out.

mod approval;
mod conversation;
mod print;
mod prompt;
mod react;
