events::module!(allowed_dependencies = []);
events::verify!();

#[events::externalized("orders::order", requires_contract)]
#[derive(serde::Serialize, serde::Deserialize)]
pub struct OrderPlaced {
    pub order: i64,
    pub margin: i64,
}
