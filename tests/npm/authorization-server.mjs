// oidc-provider on loopback, with its own login and consent pages. Prints its issuer, and ends with its stdin.
// node authorization-server.mjs [SECONDS THAT A TOKEN LASTS]
import { createServer } from "node:http";
import Provider from "oidc-provider";

const seconds = Number(process.argv[2] ?? 3600);
const machine = { grant_types: ["client_credentials"], response_types: [], redirect_uris: [] };
const settings = {
  scopes: ["offline_access", "notes:read", "notes:write"],
  clients: [
    { client_id: "ci", client_secret: "ci secret/7&Qz+41", ...machine },
    { client_id: "notes", client_secret: "notes-secret", ...machine },
    {
      client_id: "desk",
      client_secret: "desk-secret-93Kd",
      application_type: "native",
      grant_types: ["authorization_code", "refresh_token"],
      redirect_uris: ["http://localhost/callback"],
    },
  ],
  features: {
    clientCredentials: { enabled: true },
    introspection: { enabled: true, allowedPolicy: () => true },
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_, audience) => ({ audience, scope: "notes:read notes:write" }),
    },
  },
  // A refresh token that is used twice ends the whole grant.
  rotateRefreshToken: true,
  ttl: { AccessToken: seconds, ClientCredentials: seconds },
};

console.info = console.error;
const server = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  server.on("request", new Provider(issuer, settings).callback());
  console.log(issuer);
});
process.stdin.on("end", () => process.exit()).resume();
