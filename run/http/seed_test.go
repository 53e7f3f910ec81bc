package http

import _ "wireproof/internal/seeded"
