pub const PAGE_NAME: &str = "index.html";
pub fn write(_: &[crate::run::row::Row], _: &std::path::Path) -> Result<Vec<String>, crate::Error> {
    Ok(vec![])
}
