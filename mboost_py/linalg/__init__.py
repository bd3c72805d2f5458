"""Design matrices that are never built, penalties, and the smoothers that they give. It knows no formula."""
