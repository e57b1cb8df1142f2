package sensor

var postgresProtocol = protocol{name: "PostgreSQL", defaultPort: "5432"}
