// Prints a token for one user, as an app's backend would make it once that user has logged in.
//   TICKLANE_TOKEN_SECRET=... node token.mjs ana
import { SignJWT } from "jose";

const secret = new TextEncoder().encode(process.env.TICKLANE_TOKEN_SECRET);
console.log(await new SignJWT().setProtectedHeader({ alg: "HS256" }).setSubject(process.argv[2]).setExpirationTime("1h").sign(secret));
