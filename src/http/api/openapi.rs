//! What the routes' own annotations leave out of the OpenAPI document.

use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{AllOf, Content, ObjectBuilder, Ref, RefOr, Required, ResponseBuilder, Schema, Type};
use utoipa::{IntoParams, OpenApi, PartialSchema};

use crate::http::Problem;
use crate::model::{Author, Filter};
use crate::query::Question;

#[derive(OpenApi)]
#[openapi(components(schemas(Problem)), security((), ("token" = [])))]
struct Document;

pub fn start() -> utoipa::openapi::OpenApi {
    Document::openapi()
}

/// Any route can answer with a problem.
pub fn finish(mut document: utoipa::openapi::OpenApi) -> utoipa::openapi::OpenApi {
    let content = Content::new(Some(Ref::from_schema_name("Problem")));
    let problem =
        ResponseBuilder::new().description("What is wrong").content("application/problem+json", content).build();
    let operations = document
        .paths
        .paths
        .values_mut()
        .flat_map(|path| [&mut path.get, &mut path.put, &mut path.post, &mut path.delete]);
    for operation in operations.flatten() {
        operation.responses.responses.extend(["4XX", "503"].map(|status| (status.to_owned(), problem.clone().into())));
    }
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.schemas.values_mut().for_each(spell_out_the_author);
    document
}

/// An object with an author's fields among its own stays one object, as generated clients have a type for it.
fn spell_out_the_author(schema: &mut RefOr<Schema>) {
    let RefOr::T(Schema::AllOf(AllOf { items, description, .. })) = schema else { return };
    let [RefOr::Ref(part), RefOr::T(Schema::Object(own))] = &items[..] else { return };
    if let RefOr::T(Schema::Object(author)) = Author::schema()
        && *part == Ref::from_schema_name("Author")
    {
        let mut whole = own.clone();
        whole.description.clone_from(description);
        whole.properties.extend(author.properties);
        *schema = Schema::Object(whole).into();
    }
}

fn parameters(keys: &[&str]) -> Vec<Parameter> {
    let parameter = |key: &&str| {
        let (text, words) = (ObjectBuilder::new().schema_type(Type::String), |words: &'static [&'static str]| {
            Some(words.iter().copied())
        });
        let (schema, meaning) = match *key {
            "limit" => {
                (ObjectBuilder::new().schema_type(Type::Integer).minimum(Some(1)).maximum(Some(1000)), "100 by default")
            }
            "after" => (text, "The last page's `next`"),
            "format" => (text.enum_values(words(&["json", "csv"])), "CSV has all the rows, unless `limit` is given"),
            "action" => (text.enum_values(words(&["added", "removed"])), "What happened to the grant"),
            "unmanaged" => (ObjectBuilder::new().schema_type(Type::Boolean), "Only grants that no resource declared"),
            "effective" => {
                (ObjectBuilder::new().schema_type(Type::Boolean), "For grants: through groups and from above too")
            }
            "at" | "since" | "until" => (text, "A time, a date, or how long ago, such as 24h"),
            "under" => (text.min_length(Some(1)), "Any name of a scope or a project; all that lies below it fits too"),
            "fight" => (ObjectBuilder::new().schema_type(Type::Boolean), "Conflicts and oscillations"),
            "status" => {
                (text.enum_values(words(<crate::model::Status as strum::VariantNames>::VARIANTS)), "`open` by default")
            }
            "severity" | "min_severity" => {
                (text.enum_values(words(<crate::model::Severity as strum::VariantNames>::VARIANTS)), "How severe")
            }
            _ => (text.min_length(Some(1)), "Text with * and ?, in any letter case"),
        };
        let schema: RefOr<Schema> = if *key == "at" { Ref::from_schema_name("Time").into() } else { schema.into() };
        ParameterBuilder::new()
            .name(*key)
            .parameter_in(ParameterIn::Query)
            .required(Required::False)
            .description(Some(meaning))
            .schema(Some(schema))
            .build()
    };
    keys.iter().chain(&["format", "limit", "after"]).map(parameter).collect()
}

pub struct DriftParams;
pub struct SearchParams;

impl IntoParams for DriftParams {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        parameters(&[&Filter::keys()[..], &["status"]].concat())
    }
}

impl IntoParams for SearchParams {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        parameters(&Question::keys()[..])
    }
}
