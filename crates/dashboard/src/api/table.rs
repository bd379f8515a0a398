//! Makes the routes and their OpenAPI description from the same types, so they cannot differ.

use amr_base::{Error, Result, text, words};
use amr_room::Room;
use axum::{
    Json, Router,
    body::Body,
    extract::{Query, State},
    http::{StatusCode, request::Parts},
    routing::{self, MethodRouter, any},
};
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Id, MaybeQuery, Shared,
    http::{self, Rejection},
    id_in,
};

const BASE: &str = "/api/v1";

/// The routes and their description. An operation takes the room, the `{id}` of its path if that has
/// one, and the query or the body.
pub struct Table {
    router: Router<Shared>,
    paths: Value,
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

impl Default for Table {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|settings| {
            settings.meta_schema = None;
            settings.definitions_path = "/components/schemas".into();
        });
        let requests = settings.clone().with(|it| it.inline_subschemas = true).into_generator();
        let responses = settings.for_serialize().into_generator();
        Self { router: Router::new(), paths: json!({}), requests, responses }
    }
}

impl Table {
    pub fn get<In, Out, F>(&mut self, path: &str, summary: &str, operation: F)
    where
        F: Fn(&mut Room, &str, In) -> Result<Out> + Clone + Send + Sync + 'static,
        In: DeserializeOwned + JsonSchema + Send + 'static,
        Out: Serialize + JsonSchema + Send + 'static,
    {
        let handler = move |State(dashboard): State<Shared>, id: Id, query: MaybeQuery<In>| async move {
            let Query(query) = query.map_err(|wrong| malformed(&wrong.body_text()))?;
            let id = id_in(id);
            dashboard.with_room(move |room| operation(room, &id, query)).await.map(Json)
        };
        let content = self.json_content::<Out>();
        self.add_get::<In>(path, summary, content, routing::get(handler));
    }

    /// Adds a `GET` that has a handler of its own, and whose query is an `In`.
    pub fn add_get<In: JsonSchema>(
        &mut self,
        path: &str,
        summary: &str,
        content: Value,
        handler: MethodRouter<Shared>,
    ) {
        let query = self.requests.subschema_for::<In>().to_value();
        let entry = self.add("get", path, summary, content, handler);
        let Value::Array(parameters) = &mut entry["parameters"] else { return };
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            let is_required =
                query["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            parameters.push(
                json!({ "name": name, "in": "query", "required": is_required, "schema": schema }),
            );
        }
    }

    pub fn post<In, Out, F>(&mut self, path: &str, summary: &str, operation: F)
    where
        F: Fn(&mut Room, &str, In) -> Result<Out> + Clone + Send + Sync + 'static,
        In: DeserializeOwned + JsonSchema + Send + 'static,
        Out: Serialize + JsonSchema + Send + 'static,
    {
        let handler = move |State(dashboard): State<Shared>, id: Id, head: Parts, body: Body| async move {
            let body = http::read_body(body).await?;
            // A key stands for one request, so the same key with other content is another.
            let key = head
                .headers
                .get(http::IDEMPOTENCY_KEY)
                .map(|key| format!("{key:?} {} {body:?}", head.uri));
            let request = text::parse_json(if body.is_empty() { b"{}" } else { &body });
            let request = request.map_err(|wrong| malformed(&wrong.to_string()))?;
            let id = id_in(id);
            let run = move |room: &mut Room| {
                if let Some(key) = &key {
                    room.set_request_key(key);
                }
                operation(room, &id, request)
            };
            dashboard.with_room(run).await.map(Json)
        };
        let body = json!({ "content": { "application/json": { "schema": self.requests.subschema_for::<In>() } } });
        let content = self.json_content::<Out>();
        self.add("post", path, summary, content, routing::post(handler))["requestBody"] = body;
    }

    fn json_content<Out: JsonSchema>(&mut self) -> Value {
        json!({ "application/json": { "schema": self.responses.subschema_for::<Out>() } })
    }

    /// Adds an operation that has a handler of its own, and returns its entry in the description.
    pub fn add(
        &mut self,
        method: &str,
        path: &str,
        summary: &str,
        content: Value,
        handler: MethodRouter<Shared>,
    ) -> &mut Value {
        let name = words::keyword(&path.replace("{id}", "id").replace(['/', '.'], " "));
        let path = format!("{BASE}{path}");
        let id =
            json!({ "name": "id", "in": "path", "required": true, "schema": { "type": "string" } });
        let parameters = if path.contains("{id}") { vec![id] } else { Vec::new() };
        self.router = std::mem::take(&mut self.router).route(&path, handler);
        let operation = &mut self.paths[path][method];
        *operation = json!({
            "operationId": format!("{method}_{name}"),
            "summary": summary,
            "parameters": parameters,
            "responses": {
                "200": { "description": "Done.", "content": content },
                "default": { "$ref": "#/components/responses/Refused" },
            },
        });
        operation
    }

    pub fn into_router(mut self) -> Router<Shared> {
        let error = json!({ "type": "object", "required": ["error"], "properties": { "error": self.responses.subschema_for::<Error>() } });
        let description = json!({
            "openapi": "3.1.0",
            "info": { "title": "AMR", "version": "1", "description": "One room, as its Director. Later versions only add to this." },
            "security": [{ "token": [] }],
            "paths": self.paths,
            "components": {
                "schemas": self.responses.take_definitions(true),
                "responses": { "Refused": {
                    "description": "Nothing was changed. 400: malformed; 401: no token; 403: wrong Host or Origin; 404: no such thing; 409: the room refused; 413: over 1 MiB; 503: the room cannot be read or written.",
                    "content": { "application/json": { "schema": error } },
                } },
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            },
        });
        let unknown = |status| {
            move || async move {
                Rejection::new(status, "The API has no such operation.", WHERE_TO_LOOK)
            }
        };
        self.router
            .route(&format!("{BASE}/openapi.json"), routing::get(Json(description)))
            .method_not_allowed_fallback(unknown(StatusCode::METHOD_NOT_ALLOWED))
            .route("/api/{*rest}", any(unknown(StatusCode::NOT_FOUND)))
    }
}

const WHERE_TO_LOOK: &str = "GET /api/v1/openapi.json describes each operation.";

pub fn malformed(detail: &str) -> Rejection {
    let cause = format!("The request is malformed: {}.", words::gist(detail, 300));
    Rejection::new(StatusCode::BAD_REQUEST, &cause, WHERE_TO_LOOK)
}
