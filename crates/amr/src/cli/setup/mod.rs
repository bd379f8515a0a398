//! Commands that connect a project and run its server.

mod checks;
pub mod connect;
pub mod device;
pub mod doctor;
pub mod fleet;
pub mod init;
pub mod manual;
pub mod serve;
