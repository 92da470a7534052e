package control

import (
	"context"
	"errors"

	"quolist/node/cluster"
)

const opUsers Op = "users" // Users

// ChangeUsers commits a change of the users. After cluster.ErrUsersChanged, the
// view holds the users to start again from.
func (c *Controller) ChangeUsers(ctx context.Context, change cluster.UserChange) error {
	_, err := c.Edit(ctx, Edit{Op: opUsers, Users: change})
	if errors.Is(err, RefusalError(cluster.ErrUsersChanged.Error())) {
		return cluster.ErrUsersChanged
	}
	return err
}
