// Package deploy tests what is shipped beside the server: the image, the files
// under deploy/, the archives, and the status page and INFO as a real browser
// and exporter see them.
//
// The tests need Linux, root and the "deploy" tag. They run in network and mount
// namespaces of their own, so they can use fixed ports and leave nothing behind.
package deploy
